"""The MITRE ATT&CK techniques that findings name."""

TECHNIQUES = {
    "T1001": "Data Obfuscation",
    "T1001.003": "Protocol or Service Impersonation",
    "T1018": "Remote System Discovery",
    "T1021": "Remote Services",
    "T1041": "Exfiltration Over C2 Channel",
    "T1046": "Network Service Discovery",
    "T1048": "Exfiltration Over Alternative Protocol",
    "T1071": "Application Layer Protocol",
    "T1071.001": "Web Protocols",
    "T1071.004": "DNS",
    "T1095": "Non-Application Layer Protocol",
    "T1110.001": "Password Guessing",
    "T1110.003": "Password Spraying",
    "T1132.001": "Standard Encoding",
    "T1190": "Exploit Public-Facing Application",
    "T1210": "Exploitation of Remote Services",
    "T1498.001": "Direct Network Flood",
    "T1498.002": "Reflection Amplification",
    "T1499.001": "OS Exhaustion Flood",
    "T1499.002": "Service Exhaustion Flood",
    "T1499.004": "Application or System Exploitation",
    "T1557": "Adversary-in-the-Middle",
    "T1557.002": "ARP Cache Poisoning",
    "T1568.002": "Domain Generation Algorithms",
    "T1571": "Non-Standard Port",
    "T1595.001": "Scanning IP Blocks",
    "T1595.003": "Wordlist Scanning",
}


def titled(technique: str) -> str:
    return f"{technique} {TECHNIQUES.get(technique, '')}".strip()


def page_of(technique: str) -> str:
    return f"https://attack.mitre.org/techniques/{technique.replace('.', '/')}/"
