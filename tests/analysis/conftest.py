import os

# As the command line does. On a busy machine, BLAS threads that wait for each other make small fits far slower.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
