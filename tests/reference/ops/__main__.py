"""Writes ops.txt and ops.bin, the cases that tests/ops/test_table.c runs. Usage: python tests/reference/ops"""

import warnings
from pathlib import Path

import attention
import convolutions
import creation
import elementwise
import encoded
import factorizations
import functions
import grouping
import indexing
import metrics
import products
import reductions
import sequences
import shapes
import signals
import vision
from cases import Table

warnings.simplefilter("ignore")  # PyTorch remarks on empty reductions and on too few degrees of freedom
table = Table()
for family in (
    creation,
    elementwise,
    reductions,
    shapes,
    indexing,
    grouping,
    functions,
    products,
    convolutions,
    attention,
    vision,
    sequences,
    metrics,
    factorizations,
    encoded,
    signals,
):
    family.add_rows(table)
products.add_integer(table)
table.write(Path(__file__).resolve().parent)
