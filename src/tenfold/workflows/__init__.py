"""The jobs that users ask for, each as its steps in order."""
