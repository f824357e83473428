# Sourced by the scripts in this folder.

# provide FOLDER VERSIONS COMMAND...
# Runs the command to fill FOLDER, unless it was last filled with the same VERSIONS.
provide() {
  local folder=$1 versions=$2
  shift 2
  if [ "$(cat "$folder/.versions" 2>/dev/null)" != "$versions" ]; then
    rm -rf "$folder"
    "$@"
    echo "$versions" >"$folder/.versions"
  fi
}
