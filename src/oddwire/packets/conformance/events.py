"""What the parsers tell the state machines."""

from enum import IntEnum, auto


class Event(IntEnum):
    NOTHING = 0
    LOSS = auto()  # the capture lacks some of the stream

    # A TCP segment
    SYN = auto()
    ACK = auto()
    FIN = auto()
    RESET = auto()
    LATER_DATA = auto()  # numbered beyond its sender's FIN or reset, so no retransmission
    SYN_WITH_FIN = auto()
    SYN_WITH_RESET = auto()
    NO_FLAGS = auto()
    XMAS_FLAGS = auto()  # FIN, PSH and URG without ACK
    NO_ACK = auto()
    SYN_TO_ITSELF = auto()
    OTHER_BYTES = auto()  # than an earlier segment had in the same place

    # A DNS datagram about the question that is being followed
    QUESTION = auto()
    SAME_QUESTION = auto()
    ANSWER = auto()
    OTHER_ANSWER = auto()  # with other addresses than the one before
    WRONG_ID = auto()
    MANY_WRONG_IDS = auto()

    # An HTTP message
    FIRST_REQUEST = auto()  # of a connection that was seen to open
    REQUEST = auto()
    LENGTH_AND_CHUNKS = auto()
    UNEQUAL_LENGTHS = auto()
    DISGUISED_LENGTH = auto()  # a space before the colon, or a coding that only resembles "chunked"
    CHUNKS_END_ELSEWHERE = auto()  # than Content-Length said
    SPARE_RESPONSE = auto()  # no error, though every request has had its response

    # A line of FTP
    FTP_START = auto()
    USER = auto()  # or AUTH
    TRANSFER = auto()
    PORT_ELSEWHERE = auto()
    SERVICE_ELSEWHERE = auto()  # a port below 1024 of another host
    LOGGED_IN = auto()
    NOT_LOGGED_IN = auto()
    TRANSFER_STARTS = auto()

    # A command of SMTP
    SMTP_START = auto()
    HELLO = auto()  # or RSET
    MAIL = auto()
    RECIPIENT = auto()
    DATA = auto()
    TEXT_BEHIND_STARTTLS = auto()
