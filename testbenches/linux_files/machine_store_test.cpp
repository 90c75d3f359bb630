// The cache of saved machines, as several processes use it.

#include "testbenches/support/command.hpp"
#include "tools/output_file.hpp"
#include "tools/pc/saved_machine.hpp"

#include <gmock/gmock.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <fstream>
#include <thread>

namespace tracesim::tools {
namespace {

class SavedMachines : public testing::Test {
protected:
    /// A process that gets the machine, and ends with 0 if it is whole.
    pid_t start_user(const std::function<void()>& while_booting) const
    {
        const pid_t child = fork();
        if (child != 0) {
            return child;
        }
        pc::GuestMemory memory(2 * pc::mebibyte);
        const SavedMachine machine =
            MachineStore(scratch_.path() / "machines").get("key", memory, [&] {
                std::ofstream(scratch_.path() / "boots", std::ios::app) << '+';
                while_booting();
                std::ranges::fill(memory.bytes(), std::byte{7});
                return SavedMachine{.console = "booted"};
            });
        _exit(machine.console == "booted" && memory.bytes().back() == std::byte{7} ? 0 : 1);
    }

    static int wait_status(pid_t child)
    {
        int status = -1;
        waitpid(child, &status, 0);
        return status;
    }

    std::string machines_in_folder() const
    {
        return scratch_.run({"find", "machines", "-type", "f", "-size", "+0"}).out;
    }

    test::Scratch scratch_;
};

TEST_F(SavedMachines, RunsThatStartAtOnceBootOnce)
{
    std::array<pid_t, 4> users{};
    for (pid_t& user : users) {
        user = start_user([] { std::this_thread::sleep_for(std::chrono::milliseconds(200)); });
    }
    for (const pid_t user : users) {
        EXPECT_EQ(wait_status(user), 0);
    }
    EXPECT_EQ(scratch_.read("boots"), "+");
}

TEST_F(SavedMachines, ARunThatDiesWhileSavingOrFillsTheDiskLeavesNoMachine)
{
    const auto leave_little_room = [] {
        const rlimit limit{pc::mebibyte, pc::mebibyte};
        setrlimit(RLIMIT_FSIZE, &limit);
    };
    EXPECT_EQ(wait_status(start_user([&] {
                  leave_little_room();
                  std::signal(SIGXFSZ, [](int) { raise(SIGKILL); });
              })),
              SIGKILL);
    EXPECT_EQ(wait_status(start_user([&] {
                  leave_little_room();
                  survive_file_size_limit();
              })),
              0);
    EXPECT_EQ(machines_in_folder(), "");

    EXPECT_EQ(wait_status(start_user([] {})), 0);
    EXPECT_EQ(wait_status(start_user([] {})), 0);
    EXPECT_EQ(scratch_.read("boots"), "+++");
    EXPECT_THAT(test::lines_of(machines_in_folder()),
                testing::ElementsAre(testing::EndsWith(".machine")));
}

}  // namespace
}  // namespace tracesim::tools
