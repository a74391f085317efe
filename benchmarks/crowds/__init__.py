"""Identification among 100,000, judged by as many simulated strangers as there is time for."""
