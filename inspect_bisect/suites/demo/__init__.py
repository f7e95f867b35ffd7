"""The demo's eval: a customer-support prompt, its tickets, and a simulated model."""
