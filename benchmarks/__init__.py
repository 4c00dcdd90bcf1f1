"""Times diceql beside its peers on the same work. Run it from the checkout: python -m benchmarks --help"""
