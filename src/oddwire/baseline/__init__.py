"""What is normal on one network, and how strange new traffic is beside it."""
