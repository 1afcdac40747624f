"""The method of "Defect Identification and Diagnosis for Distribution Network Electrical Equipment
Based on Fused Image and Voiceprint Joint Perception", its comparisons, and its tables and figures.
"""
