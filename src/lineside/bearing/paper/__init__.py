"""The method of "Fault Diagnosis of Train Wheelset Bearing Roadside Acoustics Considering Sparse
Operation with GA-RBF", its comparisons, and its tables and figures.
"""
