"""Estimates calls of random shapes, to find those that the winners serve badly."""
