"""One module or package for each command, with a function of the same name that returns a result."""
