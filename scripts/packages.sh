# shellcheck shell=bash
# The Debian 12 packages that each entry point needs, and how they are installed.
# shellcheck disable=SC2034  # The lists are read by the scripts that source this file.

build_packages=(
    g++ cmake make ninja-build pkg-config linux-perf
    libsystemc-dev libboost1.81-dev libboost-program-options1.81-dev libboost-json1.81-dev
    libzydis-dev libsimde-dev libelf-dev libtomlplusplus-dev libfmt-dev libpfm4-dev node-d3
    libboost-iostreams1.81-dev libasmjit-dev libxxhash-dev kmod
)
test_packages=(
    libgtest-dev libgmock-dev librapidcheck-dev libipt-dev
    cpio zstd gzip xz-utils sqlite3 lua5.4 perl python3 valgrind llvm-16 chromium fonts-dejavu-core
    slurm-wlm gdb patch dpkg-dev file
)
sanitizer_packages=(clang-16 libclang-rt-16-dev mold)
lint_packages=(clang-format-16 clang-tidy-16 shellcheck eslint node-typescript flake8)

# Installs those of the named packages that are missing, as root or through sudo. Leaves standard
# input and output alone, because they belong to the guest.
install_missing() {
    local installed package missing=() as_root=()
    if ! command -v dpkg-query >/dev/null; then
        echo "tracesim: this is not Debian, so install these or their like yourself: $*" >&2
        return 0
    fi
    installed=$(dpkg-query -W -f '${Package} ${db:Status-Status}\n' "$@" 2>/dev/null || true)
    for package in "$@"; do
        [[ $'\n'$installed$'\n' == *$'\n'"$package installed"$'\n'* ]] || missing+=("$package")
    done
    ((${#missing[@]} > 0)) || return 0

    if ((EUID != 0)); then
        if ! command -v sudo >/dev/null; then
            echo "tracesim: there is no sudo here; as root, run: apt-get install ${missing[*]}" >&2
            return 1
        fi
        as_root=(sudo)
    fi
    echo "tracesim: installing ${missing[*]}" >&2
    {
        "${as_root[@]}" apt-get update -qq &&
            "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
                apt-get install -qq -y --no-install-recommends "${missing[@]}"
    } </dev/null >&2
}
