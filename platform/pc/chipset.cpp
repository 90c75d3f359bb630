#include "platform/pc/chipset.hpp"

#include "platform/pc/devices/bus.hpp"
#include "platform/pc/devices/host_ports.hpp"
#include "platform/pc/devices/local_apic.hpp"
#include "platform/pc/devices/pic.hpp"
#include "platform/pc/devices/pit.hpp"
#include "platform/pc/devices/ram.hpp"
#include "platform/pc/devices/rtc.hpp"
#include "platform/pc/devices/serial_port.hpp"
#include "platform/pc/devices/virtio_9p.hpp"
#include "platform/ports/own_simulation.hpp"
#include "platform/sharing/file_server.hpp"

#include "firmware_stubs/guest_init/protocol.hpp"
#include "model/profiles/clocks.hpp"
#include <deque>

namespace tracesim::pc {

namespace {

namespace irq {
constexpr unsigned timer = 0, com1 = 4, first_virtio = 9;
}

/// The APIC timer counts the crystal where CPUID tells of one, and else the bus clock.
u64 apic_timer_hz(const model::Profile& profile)
{
    const model::CpuidResult crystal = profile.cpuid(model::crystal_leaf);
    return crystal.ebx != 0 && crystal.eax != 0 ? core_hz(profile) * crystal.eax / crystal.ebx
                                                : model::bus_hz;
}

/// The modules, and how they are wired.
struct Motherboard : sc_core::sc_module {
    model::Initiator core_memory{"core_memory"};
    model::Initiator core_ports{"core_ports"};
    model::Initiator unit_memory{"unit_memory"};
    Bus memory_bus{"memory_bus"};
    Bus dma_bus{"dma_bus"};
    Bus port_bus{"port_bus"};
    sc_core::sc_vector<sc_core::sc_signal<bool>> lines{"lines", Pic::lines};
    sc_core::sc_signal<bool> pic_output{"pic_output"};

    Ram ram;
    LocalApic apic;
    Pic pic{"pic"};
    Pit pit;
    Rtc rtc;
    SerialPort com1;
    HostPorts host_ports;
    PciBridge pci{"pci"};
    std::deque<Virtio9p> shares;
    std::vector<Device*> devices{&apic, &pic, &pit, &rtc, &com1, &host_ports, &pci};
    sharing::FileServer* files;

    Motherboard(const sc_core::sc_module_name& name, const model::Profile& profile,
                const Clock& clock, GuestMemory& memory, platform::UnitPorts& units,
                Peripherals peripherals)
        : sc_module(name), ram("ram", memory), apic("apic", clock, apic_timer_hz(profile), units),
          pit("pit", clock), rtc("rtc", clock), com1("com1", std::move(peripherals.console)),
          host_ports("host_ports", memory.size()), files(peripherals.files)
    {
        core_memory.bind(memory_bus.from_initiators);
        memory_bus.connect(dma_bus.from_initiators, {{0, memory.size()}});
        memory_bus.connect(apic.registers, {{LocalApic::base.value, page_size}});
        unit_memory.bind(dma_bus.from_initiators);
        dma_bus.connect(ram.socket, {{0, memory.size()}});

        core_ports.bind(port_bus.from_initiators);
        port_bus.connect(
            pic.registers,
            {{0x20, 2, Pic::master}, {0xa0, 2, Pic::slave}, {0x4d0, 2, Pic::trigger_modes}});
        port_bus.connect(pit.registers, {{0x40, 4}, {0x61, 1, Pit::system_control}});
        port_bus.connect(rtc.registers, {{0x70, 2}});
        port_bus.connect(host_ports.registers, {{guest_init::exit_port, 1, HostPorts::exit},
                                                {guest_init::booted_port, 1, HostPorts::booted},
                                                {0x510, 2, HostPorts::selector}});
        port_bus.connect(com1.registers, {{0x3f8, 8}});
        port_bus.connect(pci.registers, {{PciBridge::configuration_ports, 8}});
        port_bus.connect(pci.ports,
                         {{PciBridge::first_port, PciBridge::port_count, PciBridge::first_port}});

        pic.requests.bind(lines);
        pic.interrupt.bind(pic_output);
        apic.lint0.bind(pic_output);
        pit.interrupt.bind(lines[irq::timer]);
        com1.interrupt.bind(lines[irq::com1]);
        for (unsigned n = 0; n < sharing::connection_count; ++n) {
            add_share(n);
        }
    }

    void add_share(unsigned n)
    {
        const auto serve = [this, n](u16 head, std::span<const u8> request) {
            if (files != nullptr) {
                pass_on(files->handle({n, head}, request));
            }
        };
        Virtio9p& share =
            shares.emplace_back(sc_core::sc_gen_unique_name("share"), sharing::mount_tag,
                                sharing::most_message_bytes, serve);
        share.memory.bind(dma_bus.from_initiators);
        share.interrupt.bind(lines[irq::first_virtio + n]);
        pci.plug_in(Virtio9p::function_with(static_cast<u8>(irq::first_virtio + n)), share);
        devices.push_back(&share);
    }

    void pass_on(const std::vector<sharing::Reply>& replies)
    {
        for (const sharing::Reply& reply : replies) {
            shares[reply.ticket.connection].reply(static_cast<u16>(reply.ticket.slot), reply.bytes);
        }
    }

    Cycles next_deadline() const { return std::min(apic.deadline(), pit.deadline()); }
};

}  // namespace

class Chipset::Simulation {
public:
    Simulation(const model::Profile& profile, GuestMemory& memory, platform::UnitPorts& units,
               CoreLink core, Peripherals peripherals)
        : core_(std::move(core))
    {
        const auto current = kernel_.enter();
        clock_ = {platform::OwnSimulation::cycle_time(), core_hz(profile)};
        board_ = std::make_unique<Motherboard>("board", profile, clock_, memory, units,
                                               std::move(peripherals));
        board_->ram.on_write = [this](PhysicalAddress address, u64 size) {
            for (u64 part = 0; size > 0; address += part, size -= part) {
                part = std::min(size, page_size - address.page_offset());
                core_.frame_changed(address, part);
            }
        };
        kernel_.run_through({});
    }

    ~Simulation()
    {
        const auto current = kernel_.enter();
        board_.reset();
    }

    Simulation(const Simulation&) = delete;
    Simulation& operator=(const Simulation&) = delete;

    Motherboard& board() { return *board_; }
    model::CurrentSimulation enter() { return kernel_.enter(); }

    /// Does something to the devices at the core's present cycle, and lets their signals settle.
    template <class Action>
    auto act(Action action)
    {
        const auto current = kernel_.enter();
        clock_.now = core_.now();
        settle();
        auto result = action(*board_);
        settle();
        return result;
    }

private:
    void settle()
    {
        if (board_->next_deadline() <= clock_.now || kernel_.has_activity()) {
            kernel_.run_through(clock_.now);
        }
    }

    platform::OwnSimulation kernel_;
    CoreLink core_;
    Clock clock_;
    std::unique_ptr<Motherboard> board_;
};

Chipset::Chipset(const model::Profile& profile, GuestMemory& memory, platform::UnitPorts& units,
                 CoreLink core, Peripherals peripherals)
    : simulation_(std::make_unique<Simulation>(profile, memory, units, std::move(core),
                                               std::move(peripherals))),
      units_(units)
{
    tlm::tlm_generic_payload lowest_address;
    tlm::tlm_dmi region;
    if (simulation_->board().core_memory->get_direct_mem_ptr(lowest_address, region)) {
        ram_ = {reinterpret_cast<std::byte*>(region.get_dmi_ptr()), region.get_end_address() + 1};
    }
}

Chipset::~Chipset() = default;

std::byte* Chipset::host_frame(PhysicalAddress frame)
{
    return frame.value < ram_.size() ? &ram_[frame.value] : nullptr;
}

void Chipset::read_device(PhysicalAddress address, std::span<std::byte> bytes)
{
    simulation_->act([&](Motherboard& board) {
        return board.core_memory.read_bytes(address.value,
                                            {reinterpret_cast<u8*>(bytes.data()), bytes.size()});
    });
}

void Chipset::write_device(PhysicalAddress address, std::span<const std::byte> bytes)
{
    simulation_->act([&](Motherboard& board) {
        return board.core_memory.write(
            address.value, std::span(reinterpret_cast<const u8*>(bytes.data()), bytes.size()));
    });
}

u32 Chipset::read_port(u16 port, unsigned size)
{
    ++port_accesses_;
    u32 value = 0;
    simulation_->act([&](Motherboard& board) {
        return board.core_ports.read_bytes(port, {reinterpret_cast<u8*>(&value), size});
    });
    return value;
}

void Chipset::write_port(u16 port, unsigned size, u32 value)
{
    ++port_accesses_;
    simulation_->act([&](Motherboard& board) {
        return board.core_ports.write(port, std::span(reinterpret_cast<const u8*>(&value), size));
    });
}

std::optional<u64> Chipset::read_msr(u32 address)
{
    if (!LocalApic::owns_msr(address)) {
        return units_.read_msr(address);
    }
    return simulation_->act([&](Motherboard& board) { return board.apic.read_msr(address); });
}

bool Chipset::write_msr(u32 address, u64 value)
{
    if (!LocalApic::owns_msr(address)) {
        return units_.write_msr(address, value);
    }
    return simulation_->act(
        [&](Motherboard& board) { return board.apic.write_msr(address, value); });
}

std::optional<u64> Chipset::read_pmc(u32 selector)
{
    return units_.read_pmc(selector);
}

u8 Chipset::task_priority_class()
{
    return simulation_->board().apic.task_priority() >> 4;
}

void Chipset::set_task_priority_class(u8 value)
{
    simulation_->board().apic.set_task_priority(static_cast<u8>(value << 4));
}

bool Chipset::read(PhysicalAddress address, std::span<u8> bytes)
{
    return simulation_->board().unit_memory.read_bytes(address.value, bytes);
}

bool Chipset::write(PhysicalAddress address, std::span<const u8> bytes)
{
    return simulation_->board().unit_memory.write(address.value, bytes);
}

Chipset::Requests Chipset::requests()
{
    return simulation_->act([](Motherboard& board) {
        const bool holds_pmi = board.apic.sense_pmi();
        return Requests{board.apic.has_nmi(), board.apic.has_interrupt(), holds_pmi,
                        board.next_deadline()};
    });
}

void Chipset::acknowledge_nmi()
{
    simulation_->board().apic.acknowledge_nmi();
}

u8 Chipset::acknowledge_interrupt()
{
    return simulation_->act([](Motherboard& board) {
        const std::optional<u8> vector = board.apic.acknowledge();
        return vector ? *vector : board.pic.acknowledge();
    });
}

Cycles Chipset::next_timer_interrupt() const
{
    const Motherboard& board = simulation_->board();
    const bool pit_is_heard = board.pic.would_pass(irq::timer) && board.apic.passes_pic();
    return std::min(board.apic.timer_will_interrupt() ? board.apic.deadline() : never,
                    pit_is_heard ? board.pit.deadline() : never);
}

bool Chipset::host_can_interrupt() const
{
    const Motherboard& board = simulation_->board();
    bool has_open_line = false;
    for (unsigned n = 0; n < board.shares.size(); ++n) {
        has_open_line |= board.pic.would_pass(irq::first_virtio + n);
    }
    return has_open_line && board.apic.passes_pic() && board.files != nullptr &&
           board.files->awaited_descriptor();
}

void Chipset::poll_host()
{
    simulation_->act([](Motherboard& board) {
        if (board.files != nullptr) {
            board.pass_on(board.files->poll());
        }
        return true;
    });
}

u64 Chipset::take_port_accesses()
{
    return std::exchange(port_accesses_, 0);
}

std::optional<u32> Chipset::exit_status() const
{
    const Motherboard& board = simulation_->board();
    if (const auto status = board.files == nullptr ? std::nullopt : board.files->exit_status()) {
        return *status;
    }
    return board.host_ports.exit_status;
}

bool Chipset::take_booted()
{
    return std::exchange(simulation_->board().host_ports.has_booted, false);
}

std::string Chipset::save()
{
    std::string saved;
    for (Device* const device : simulation_->board().devices) {
        saved.append(reinterpret_cast<const char*>(device->state().data()), device->state().size());
    }
    return saved;
}

void Chipset::restore(std::string_view state)
{
    const auto current = simulation_->enter();
    for (Device* const device : simulation_->board().devices) {
        const std::span<std::byte> bytes = device->state();
        state.remove_prefix(state.copy(reinterpret_cast<char*>(bytes.data()), bytes.size()));
        device->update();
    }
}

}  // namespace tracesim::pc
