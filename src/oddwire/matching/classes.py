"""The priority of each classtype, as in the classification.config of Suricata and Snort."""

_BY_PRIORITY = {
    1: "attempted-admin attempted-user command-and-control credential-theft domain-c2 exploit-kit "
    "inappropriate-content policy-violation shellcode-detect successful-admin successful-user targeted-activity "
    "trojan-activity unsuccessful-user web-application-attack client-side-exploit file-format malware-cnc",
    2: "attempted-dos attempted-recon bad-unknown coin-mining default-login-attempt denial-of-service "
    "external-ip-check misc-attack non-standard-protocol pup-activity rpc-portmap-decode social-engineering "
    "successful-dos successful-recon-largescale successful-recon-limited suspicious-filename-detect suspicious-login "
    "system-call-detect unusual-client-port-connection web-application-activity sdf",
    3: "icmp-event misc-activity network-scan not-suspicious protocol-command-decode string-detect unknown",
    4: "tcp-connection",
}
PRIORITIES = {name: priority for priority, names in _BY_PRIORITY.items() for name in names.split()}
UNRANKED = 2  # who writes a rule and gives it no known class wants an alert
