"""Runs become a verdict. Everything here is pure: samples are asked for, never fetched."""
