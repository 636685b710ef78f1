"""What runs as Python starts under `navarena run`.

This folder goes on `PYTHONPATH`, so its files are top-level modules. They import only the standard library: a script
must still be able to set variables such as `OMP_NUM_THREADS` before NumPy is loaded.
"""
