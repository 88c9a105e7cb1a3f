"""Detecting one label: the RUCMM system for MediaEval 2015 (Jin et al.)."""
