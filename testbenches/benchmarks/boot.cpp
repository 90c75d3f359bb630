#include "platform/pc/boot/linux/initramfs.hpp"
#include "testbenches/benchmarks/measuring.hpp"

namespace tracesim::test {
namespace {

constexpr double longest_against_qemu = 1;
constexpr double longest_restart_seconds = 2;
constexpr double guest_megabytes = 1074, most_megabytes_beside_it = 300;

/// Stops where init says that it has booted, since QEMU has no server for what comes next.
constexpr std::string_view qemu = R"(
    shares=(); for n in 0 1 2; do shares+=(-virtfs local,path=.,mount_tag=host,id=s$n,security_model=none); done
    qemu-system-x86_64 -accel tcg -cpu max -m 1024 -nodefaults -display none -serial null -no-reboot \
        -device isa-debug-exit,iobase=0xf5,iosize=1 "${shares[@]}" \
        -kernel vmlinux -initrd initramfs -append "`cat command-line`" || (($? % 2 == 1)))";

Series series_of(std::string_view text)
{
    return {{"bash", "-ec"}, {std::string(text), TRACESIM}};
}

}  // namespace

bool measure_boot(const Scratch& scratch)
{
    const pc::KernelFiles kernel = pc::debian_kernel();
    scratch.write("initramfs", pc::make_initramfs(kernel));
    std::filesystem::copy(kernel.image, scratch.path() / "bzImage");
    std::filesystem::create_directories(scratch.path() / "cache/tracesim");
    std::filesystem::create_directory_symlink(pc::cache_folder() / "kernels",
                                              scratch.path() / "cache/tracesim/kernels");
    const std::string start =
        R"(XDG_CACHE_HOME=$PWD/cache exec "$0" linux -- cat /proc/cmdline >command-line)";
    series_of(R"(at=`LC_ALL=C grep -aobP '\xfd7zXZ\x00' bzImage | head -n 1 | cut -d : -f 1`
              tail -c +$((at + 1)) bzImage | xz -dc --single-stream >vmlinux)")
        .run(scratch);

    Series cold = series_of("rm -rf cache/tracesim/machines; " + start);
    Series saved = series_of(start);
    Series peer = series_of(qemu);
    for (int round = 0; round < rounds; ++round) {
        for (Series* const series : {&cold, &saved, &peer}) {
            series->run(scratch);
        }
    }
    const double ratio = cold.seconds() / peer.seconds();
    bool met = verdict(
        fmt::format("A cold boot {:.1f} s and QEMU's {:.1f} s: {:.1f} times as long, target {}",
                    cold.seconds(), peer.seconds(), ratio, longest_against_qemu),
        ratio <= longest_against_qemu);
    met &= verdict(fmt::format("A start from the saved machine {:.2f} s, target {} s",
                               saved.seconds(), longest_restart_seconds),
                   saved.seconds() < longest_restart_seconds);

    Series full = series_of(R"(XDG_CACHE_HOME=$PWD/cache exec "$0" linux --set sim.timing=flat -- \
        dd if=/dev/zero of=/dev/null bs=880M count=1 status=none)");
    full.run(scratch);
    return verdict(fmt::format("Memory {:.0f} MB in a cold boot, and {:.0f} MB for a guest that "
                               "fills its {} MB; target {}",
                               cold.megabytes(), full.megabytes(), guest_megabytes,
                               guest_megabytes + most_megabytes_beside_it),
                   std::max(cold.megabytes(), full.megabytes()) <=
                       guest_megabytes + most_megabytes_beside_it) &&
           met;
}

}  // namespace tracesim::test
