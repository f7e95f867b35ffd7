"""One module a command. Each is a public function that returns a result and prints nothing."""
