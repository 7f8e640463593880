# Version 1 counted the script that this calls as a part of the model.
exec python3 -S model.py "$@"
