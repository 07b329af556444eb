"""Recognises attack text in URLs: undo the usual encodings, then look for the grammar of each kind of attack."""

import polars as pl

_ASCII = {code: chr(code).lower() for code in range(128)}
_ESCAPES = {
    **{form.format(code): text for code, text in _ASCII.items() for form in ("%{:02x}", "%u{:04x}", r"\x{:02x}")},
    **{form.format(code): text for code, text in _ASCII.items() for form in (r"\u{:04x}", "&#{};", "&#x{:x};")},
    **{"&lt;": "<", "&gt;": ">", "&quot;": '"', "&apos;": "'", "&colon;": ":", "&lpar;": "(", "&tab;": "\t"},
    **{"%c0%ae": ".", "%c0%af": "/", "%e0%80%af": "/", "%c1%9c": "\\", "%c1%1c": "\\"},  # overlong UTF-8
    **{"0x2e": ".", "0x2f": "/", "0x5c": "\\", "+": " ", "${ifs}": " ", "$ifs": " "},
}
_LAYERS = 3  # of encoding, as when a filter and two servers each undo one
_SQL_COMMENT = r"/\*!\d*|/\*[^!&]{0,40}?\*/|\*/"

_NUMBER_OR_TEXT = r"""(?:-?\d+|'[^'&]*'|"[^"&]*")"""
_VALUE_START = r"""(?:^|[=/])[\w.@%-]*"""
_LOGIC = r"(?:(?:or|and|xor|having|where|rlike)\b|\|\||&&)"
_SQL = (
    r"\bunion[\s(]+(?:all[\s(]+|distinct[\s(]+)?select(?:\s*[(*@'\"]|\s+(?:\d|null\b|[\w.]+\s*(?:[,(]|from\b)))",
    # A comparison of constants, or of anything once the quoted value has been left.
    r"""[\d'")\s](?:(?:or|and|xor|having|where|when)\b|\|\||&&)[\s(]*(?:not[\s(]+)?\d+\s*(?:=|<>|!=)[\s(]*\d""",
    rf"""{_VALUE_START}['")][\s)]*{_LOGIC}[\s(]*(?:not[\s(]+)?{_NUMBER_OR_TEXT}\s*(?:[=<>]|!=|like\b|--|#)""",
    rf"""{_VALUE_START}['"][\s)]*{_LOGIC}[\s(]*(?:true\b\s*(?:--|#|$|&)|\w+\s*\(|\w+\s+(?:like\s*'|is\s+(?:not\s+)?null))""",
    rf"""=-?\d+\s+{_LOGIC}[\s(]*(?:\d+\s*[=<>]|\w+\((?:[\d(]|\w+\()|'[^'&]*'\s*=)""",
    r"""(?:^|=)[\w.@%-]+['"][\s)]*;?\s*(?:--[\s-]*|#)(?:$|&)""",  # the rest of the statement is commented out
    r"""(?:=-?\d+|['")])\s*(?:order|group)\s+by\s+\d+\s*(?:--|#|$|&|,\d)""",
    r"""[\d'")]\s*;\s*(?:select\s+(?:[\d*(@]|[\w.]+\s*[(,]|\w+\s+from\b)|drop\s+(?:table|database|function)\b"""
    r"|insert\s+into\b|delete\s+from\b|update\s+\w+\s+set\b|exec(?:ute)?\s+(?:\w*[._]|\(|@)|declare\s+@|shutdown\s*--"
    r"|create\s+(?:or\s+replace|table|function)\b|begin\s+\w+\.|call\s+\w+\(|i?if\s*\(\d)",
    r"""(?:[=|,'"]|\b(?:or|and|rlike)\b)[\s(]*\(\s*select\s*(?:[\d('*@]|case\b|(?:concat|char|chr|count|if)\w*\s*\()""",
    r"\b(?:case\s+when|elt|make_set|iif)[\s(]+\d+\s*=\s*\d|\(\d+=\d+\)\s*\*",
    r"\b(?:pg_)?sleep\s*\(\s*\d+\s*\)|\bbenchmark\s*\(\s*\d+\s*,|\bwaitfor\s+(?:delay|time)\s*'",
    r"\b(?:extractvalue|updatexml|load_file|randomblob|xmltype|group_concat|regexp_substring)\s*\(",
    r"\b(?:dbms_\w+|utl_\w+|ctxsys\.\w+)\.\w+\s*\(|\bxp_cmdshell\b|@@version\b|\binto\s+(?:out|dump)file\s*['\"]",
    r"\bfrom\s+(?:information_schema\.|sysobjects|sysusers|sqlite_master|all_users|mysql\.|rdb\$|sysibm\.)",
    r"\bcha?r\(\d+\)\s*(?:\|\||\s)\s*cha?r\(\d",
)
_SCRIPT = (
    r"<\s*/?(?:\w+:)?script\b",
    r"""(?:<[a-z][^>]*[\s/"']|["'][\s/]*)on(?:error|load|focus|blur|click|toggle|begin|start|(?:mouse|key|pointer|animation)\w+)\s*=""",
    r"""<[a-z?][^>]*(?:[\s/"']on[a-z]{3,}\s*=|(?:java|vb|live)script\s*:|\bexpression\s*\(|data:text/html|\bsrcdoc\s*=)""",
    r"""j\s*a\s*v\s*a\s*s\s*c\s*r\s*i\s*p\s*t\s*:\s*(?:alert|eval|prompt|confirm|fetch|import|document\.|window\.|//)""",
    r"""\b(?:alert|prompt|confirm)(?:\(\s*(?:\d+\s*\)|['"`/)]|document\.|window\.|string\.)|`)""",
    r"\bdocument\s*\.\s*(?:cookie\b|write\s*\(|location\s*=)|\bstring\.fromcharcode\s*\(|\beval\s*\(\s*(?:atob|name)",
    r"""(?:^|=)[\w-]*(?:['"]\s*/?>|>['"])\s*<[a-z/!]""",  # leaves an attribute and opens a tag
    r"<style[^&]*@import|\b(?:-moz-binding|behaviou?r)\s*:\s*url\(",
    r"<(?:embed|object|applet|base|meta|frameset|isindex|layer|bgsound|xml|\?import)\s[^>]*=",
)
_TRAVERSAL = (
    r"(?:\.{2,};?[/\\]+(?:\.[/\\]+)*){3}",  # pages link one or two levels up, and browsers resolve that in paths
    r"=/[./\\]*\.\.|=/[\w/]*\.{4}|=/(?:\./+){2}|(?:\./+){4}",  # no link starts by leaving the root
    r"=[a-z]:[/\\]*inetpub|[/\\]global\.asa\b",
    r"^[^?]*[/\\]\.\.;?[/\\]+\.\.[/\\]|/\.\.;/|\.{4}[/\\]{2}",
    r"\betc[/\\]*(?:passwd|shadow)\b|\.\.[/\\]+(?:etc|proc|root|windows|winnt)[/\\]|/proc/self/",
    r"[=/\\](?:boot|win|system)\.ini\b|\bweb-inf[/\\]*web\.xml|[=/\\]\.ssh/(?:id_|authorized)",
    r"=(?:php://(?:filter|input)|(?:expect|phar|zip)://|file:/+(?:etc|c:[/\\]windows)[/\\])|\x00\.\w{3,4}(?:$|&)",
)
_THEN = r"(?:[;|`\n]|&&|\$\()[\s'\"]*"
_COMMAND = (
    rf"{_THEN}(?:/?(?:usr/)?s?bin/\w+|(?:whoami|uname|ifconfig|ipconfig|netstat|systeminfo)(?:$|[\s;|`)&#]))",
    # These are also words and the names of fields, so they need a shell's punctuation or arguments.
    r"(?:[;`\n]|&&|\$\(|\|\||[=\s)]\|)\s*(?:id|ls|pwd)\s*(?:$|[`)#]|&\w+=)|[;|]\s*id[;|]$|`(?:true|false)`",
    rf"(?:{_THEN}|&\s+)(?:(?:cat|ls|rm|cd|chmod|head|tail|nc|ncat|sh|bash|python\d?|perl|php)\s+(?:-\w|[/~*]|\.\.?/|777)"
    r"|(?:wget|curl|tftp|ping|nslookup)\s+(?:-\w|\w+://|[\w-]+\.\w)|sleep\s+\d+\s*(?:$|[;|`)&#'\"])|(?:dir|type)\s+c:"
    r"|busybox\s|net\s+user\b|echo\s[^&]*[|>$`])",
    r"\bping(?:\.exe)?\s+-[nci]\s*\d|\bcmd(?:\.exe)?[\s?]+/c\s|\bpowershell(?:\.exe)?\s+-\w|/dev/tcp/|\bcd\s+/tmp\s*[;|&]",
    r"=/(?:usr/)?bin/(?:id|sh|bash|cat|ls)\b|<!--\s*#\s*(?:exec|include)\s|\(\)\s*\{\s*:;\s*\}",
    r"""\b(?:system|passthru|shell_exec|popen)\(['"$]|\bphpinfo\(\)|<\?php\s|\beval\((?:base64_decode|\$_)""",
    r"\$\{(?:jndi:|\$\{|[^}]*\$\{(?:lower|upper|env|::-))|java\.lang\.(?:runtime|processbuilder)|#_memberaccess",
    r"\ballow_url_include\s*=|\bauto_prepend_file\s*=|\bcall_user_func_array\b|\{\{\s*\d+\s*\*\s*'?\d+'?\s*\}\}",
)
_RULES = {
    "SQL injection": _SQL,
    "script injection": _SCRIPT,
    "command injection": _COMMAND,
    "path traversal": _TRAVERSAL,
}

MARKS = {kind: f"#masked-{kind.lower().replace(' ', '-')}" for kind in _RULES}
"""What masking leaves at the end of a URL in place of attack text."""
_PATTERNS = {kind: "|".join([*rules, MARKS[kind]]) for kind, rules in _RULES.items()}
_ANY = "|".join(_PATTERNS.values())
# Most URLs have none of the punctuation that some rule needs, and are not worth decoding.
_WORTH_A_LOOK = (
    r"(?i)[^\w/?&=.,:~-]|\.[./]|0x2e|etc[/ps]|/proc/|\.ini|\.asa|inetpub|web-inf|\.ssh|bin/|=\w+:/|&&"
    r"|allow_url|_prepend|_func"
)


def _ascii_only(pattern: str) -> str:
    """Unicode's word boundaries and classes would keep the regex engine from using its fast automaton."""
    for short, spelled in ((r"\b", r"(?-u:\b)"), (r"\w", "[0-9a-z_]"), (r"\d", "[0-9]"), (r"\s", r"[\t-\r ]")):
        pattern = pattern.replace(short, spelled)
    return pattern


def _decoded(urls: pl.Series) -> pl.Series:
    text = urls.str.to_lowercase()
    for _ in range(_LAYERS):
        text = text.str.replace_many(_ESCAPES, leftmost=True)
    return text.str.replace_all(_SQL_COMMENT, " ")


def injections(urls: pl.Series) -> pl.DataFrame:
    """Give each distinct `uri` that holds an attack, with its `attack` and the decoded `text` from there on."""
    urls = urls.unique()
    urls = urls.filter(urls.str.contains(_ascii_only(_WORTH_A_LOOK)))
    rows, text = pl.DataFrame({"uri": urls, "text": urls}), pl.col("text")
    if len(rows):
        rows = rows.with_columns(text=_decoded(urls)).filter(text.str.contains(_ascii_only(_ANY)))
    if rows.is_empty():  # which spares compiling the rules
        return rows.with_columns(attack=text)
    kinds = (pl.when(text.str.contains(_ascii_only(rules))).then(pl.lit(kind)) for kind, rules in _PATTERNS.items())
    return rows.with_columns(text.str.extract(_ascii_only(f"(?:{_ANY})[^&]*"), 0), attack=pl.coalesce(kinds))
