"""What the tests share: input generators, bit-for-bit comparison, and exact reference arithmetic."""
