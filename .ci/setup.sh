# shellcheck shell=bash
# Sourced by every check. Moves to the top of the repository, puts the pinned tools in $tools
# (installing them with micromamba on first use), and makes $scratch, which goes on exit.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

scratch=$(mktemp -d)
finish() {
    local job
    for job in $(jobs -p); do kill "$job" || true; done
    wait
    rm -rf "$scratch"
}
trap finish EXIT

# install_once VARIABLE NAME ENVIRONMENT [REQUIREMENTS] sets the variable to a prefix that holds those conda
# and pip packages. A change to either file makes a new prefix.
install_once() {
    local folder
    folder=${XDG_CACHE_HOME:-$HOME/.cache}/stillyou/$2-$(cat "${@:3}" | cksum | cut -d' ' -f1)
    printf -v "$1" %s "$folder"
    [[ ! -e $folder/.complete ]] || return 0
    echo "Installing $3 into $folder"
    rm -rf "$folder"
    micromamba create --yes --quiet --prefix "$folder" --file "$3"
    (($# < 4)) || "$folder/bin/python" -m pip install --quiet --root-user-action=ignore --requirement "$4"
    touch "$folder/.complete"
}

# unpack_once FOLDER PACKAGE... puts the files of Debian's packages there, without installing them.
unpack_once() {
    local folder=$1 downloads package
    shift
    [[ ! -d $folder ]] || return 0
    downloads=$(mktemp -d -p "$scratch")
    local download=(env --chdir "$downloads" apt-get download -qq -o APT::Sandbox::User="$(id -un)" "$@")
    "${download[@]}" || { apt-get update -qq && "${download[@]}"; }
    for package in "$downloads"/*.deb; do dpkg --extract "$package" "$folder.new"; done
    mv "$folder.new" "$folder"
}

declare prefix
install_once prefix ci .ci/environment.yml .ci/requirements.txt
# Not on PATH, so that the product is checked with the machine's own Python and pip.
# shellcheck disable=SC2034  # for the scripts that source this
tools=$prefix/bin

# shellcheck disable=SC2034  # for the scripts that source this
target=${CARGO_TARGET_DIR:-$PWD/target}

step() {
    printf '\n== [%d:%02d] %s\n' $((SECONDS / 60)) $((SECONDS % 60)) "$*"
}

# Builds the binaries with the features that `cargo test` uses, so that nothing is compiled twice.
build() {
    cargo build --locked --workspace --lib --bins --tests
}

# Starts `stillyou dev` on free ports with its data in $scratch/data. It exports what
# that prints, and sets $server to its process id.
start_dev() {
    touch "$scratch/exports"
    "$target/debug/stillyou" dev --listen 127.0.0.1:0 --data-dir "$scratch/data" >"$scratch/exports" &
    server=$!
    until grep -q POLICY_KEY "$scratch/exports"; do
        kill -0 $server
        sleep 0.2
    done
    # shellcheck source=/dev/null
    source "$scratch/exports"
}
