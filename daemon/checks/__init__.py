"""What is looked up about a message when it arrives."""
