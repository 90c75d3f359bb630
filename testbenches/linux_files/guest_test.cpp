// Init and the file server together, under Debian's kernel.

#include "testbenches/support/command.hpp"
#include "tools/linux/kernel_files.hpp"

#include <gtest/gtest.h>

namespace tracesim::tools {
namespace {

class LinuxFiles : public testing::Test {
protected:
    /// What a shell script prints, in which `guest` runs a command in Linux.
    std::string output_of(const std::string& script) const
    {
        const test::Result result =
            folder.run({"env", "-u", "MAKELEVEL", "LC_ALL=C",
                        "XDG_CACHE_HOME=" + cache_folder().parent_path().string(), "bash", "-c",
                        R"(guest() { "$0" linux -- "$@"; }; )" + script, TRACESIM});
        std::cerr << result.err;
        return result.out;
    }

    test::Scratch folder;
};

TEST_F(LinuxFiles, EndsWithTheStatusThatAShellWouldGive)
{
    EXPECT_EQ(output_of(R"(
        guest sh -c 'sleep 1000 & exit 7'; echo $?
        guest sh -c 'kill -SEGV $$'; echo $?
        guest /etc/passwd; echo $?
        guest no-such-command; echo $?
        echo 'exit 4' | SHELL=/bin/sh guest; echo $?)"),
              "7\n139\n126\n127\n4\n");
}

TEST_F(LinuxFiles, PassesBinaryStreamsThroughAndNeverMakesOutputAFifo)
{
    EXPECT_EQ(output_of(R"(
        guest cat </bin/ls | cmp - /bin/ls && echo file
        cat /bin/ls | guest cat | cmp - /bin/ls && echo pipe
        guest sh -c 'echo a; echo b >&2; [ -p /dev/stdout ] || echo c >/dev/stdout' 2>&1 | cat
        guest sh -c 'yes; echo $? >status' | head -n 1; cat status)"),
              "file\npipe\na\nb\nc\ny\n141\n");
}

TEST_F(LinuxFiles, WritesOnlyInTheCurrentDirectory)
{
    EXPECT_EQ(output_of(R"(
        mkdir work && echo old >outside && ln -s ../outside work/link && cd work
        guest sh -c 'echo new >link; echo new >../outside; touch /usr/new 2>&1
                     mkdir a && echo kept >a/file && mv a b'
        cat ../outside b/file)"),
              "touch: cannot touch '/usr/new': Read-only file system\nold\nkept\n");
}

TEST_F(LinuxFiles, DatesFilesSoThatMakeWorksAndRunsRepeat)
{
    create_directory(folder.path() / "work");
    folder.write("work/source", "");
    folder.write("work/Makefile", "made: source\n\tcp source made\n");
    EXPECT_EQ(output_of(R"(
        cd work
        run() { rm -f made; guest sh -c 'make; make; stat -c "%i %y" made' 2>&1; }
        run >../first && run | cmp - ../first && head -n -1 ../first)"),
              "cp source made\nmake: 'made' is up to date.\n");
}

}  // namespace
}  // namespace tracesim::tools
