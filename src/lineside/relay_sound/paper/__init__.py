"""The I-Swin paper: MFCC and CWT images, their pyramid fusion, and Swin with a saliency branch."""
