#pragma once

#include "platform/pc/machine.hpp"

#include <filesystem>

namespace tracesim::tools {

/// A PC on which Linux has booted, less its RAM.
struct SavedMachine {
    static constexpr std::size_t most_console_bytes = 1 << 20;

    pc::MachineState state;
    LinearAddress symbol_printer;  ///< Zero if the kernel has none.
    std::string console;           ///< What it wrote while it booted.
};

/// Saved machines in a folder, of which the least lately used make way for new ones. Their format
/// is one build's alone, so the key must tell builds apart.
class MachineStore {
public:
    static constexpr std::size_t most_machines = 16;

    explicit MachineStore(std::filesystem::path folder) : folder_(std::move(folder)) {}

    /// Fills the memory, which is all zero, from the machine of that key. If there is none, or it
    /// is damaged, it has `boot` do so and saves the outcome. Runs that start at once boot only
    /// once. A folder that cannot be written costs a message, and a boot each time.
    SavedMachine get(const std::string& key, pc::GuestMemory& memory,
                     const std::function<SavedMachine()>& boot);

private:
    void make_room() const;

    std::filesystem::path folder_;
};

}  // namespace tracesim::tools
