"""Which rules of a prompt the golden set guards."""
