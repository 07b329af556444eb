from oddwire.synthetic.stories import names, urls

CASES = {
    "DNS tunnel, 80 full names, 0.5 s apart": ("dns_tunnel", names.tunnel),
    "Idle DNS tunnel, 90 polls, 1 s apart": ("dns_tunnel", names.idle_tunnel),
    "Leak in 45 A queries, 60 s apart": ("dns_tunnel", names.slow_leak),
    "Download in 30 TXT records, 1 s apart": ("dns_tunnel", names.download),
    "20 random domains, 5 s apart": ("generated_domains", names.random_names),
    "85 domains made of words, 2 s apart": ("generated_domains", names.word_names),
    "8 injections, 10 s apart": ("web_attack", urls.injection),
    "150 guessed pages, 0.2 s apart": ("web_attack", urls.forced_browsing),
    "30 encoded query strings, 3 s apart": ("exfiltration", urls.smuggling),
}
