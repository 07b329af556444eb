"""Connection states, under Zeek's names."""

from enum import IntEnum


class State(IntEnum):
    S0 = 0  # an attempt, and no reply
    S1 = 1  # established, and never closed
    SF = 2  # closed by both sides
    REJ = 3  # refused
    S2 = 4  # established, then closed by the originator alone
    S3 = 5  # established, then closed by the responder alone
    RSTO = 6  # established, then reset by the originator
    RSTR = 7  # established, then reset by the responder
    RSTOS0 = 8  # SYN then RST from the originator, and no SYN-ACK
    RSTRH = 9  # RST from the responder, and no SYN
    SH = 10  # FIN from the originator, and no SYN-ACK
    SHR = 11  # FIN from the responder, and no SYN
    OTH = 12  # none of these, such as the middle of a connection
