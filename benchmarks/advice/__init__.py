"""How right `advise` and the live advice are: python -m benchmarks.advice"""
