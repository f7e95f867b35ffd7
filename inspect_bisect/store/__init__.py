"""What is kept between commands: run folders and git notes."""
