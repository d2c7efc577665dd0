# The example product.
