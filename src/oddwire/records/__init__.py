"""Table schemas and the plain values that the other packages hand to each other."""
