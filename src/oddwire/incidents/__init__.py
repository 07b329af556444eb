"""From findings to the ranked incidents that users see."""
