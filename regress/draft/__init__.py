"""Drafting cases for the rules of a prompt that no case guards."""
