"""The vocabulary and the stored format. Nothing here touches the outside world."""
