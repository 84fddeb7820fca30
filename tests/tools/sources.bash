# Sorts files by language, for lint and format.

# find_sources [PATH...]: fills c_files, shell_files and python_files from the paths, by default the whole tree.
find_sources() {
  local file
  c_files=() shell_files=() python_files=()
  for file; do [[ -e $file ]] || die "there is no $file"; done
  while read -r file; do
    case $file in
    *.c | *.h) c_files+=("$file") ;;
    *.py) python_files+=("$file") ;;
    *.sh | *.bash | *.bats) shell_files+=("$file") ;;
    *) if head -n 1 "$file" | grep -qE '^#!.*sh$'; then shell_files+=("$file"); fi ;;
    esac
  done < <(find "${@:-.}" \( -path ./build -o -path ./vendor/src -o -name .git \) -prune -o -type f -print |
    sed 's,^\./,,' | sort)
}
