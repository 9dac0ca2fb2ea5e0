def total_of(amounts, width):
    return (3 + sum(amounts)) % (1 << width)
