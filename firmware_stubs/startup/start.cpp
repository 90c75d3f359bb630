// Brings the machine up, and is the `Hardware` of the reference drivers.

#include "firmware_stubs/registers.hpp"
#include "firmware_stubs/startup/descriptor_tables.hpp"
#include "firmware_stubs/startup/image.hpp"
#include "firmware_stubs/startup/ports.hpp"

#include <algorithm>

// From image.ld and entry.S.
extern "C" void (*const constructors_start[])();
extern "C" void (*const constructors_end[])();
extern "C" const char image_end[];
extern "C" bool probe_msr(std::uint32_t address);

namespace tracesim::firmware {
namespace {

constexpr Port exit_port = 0xf4;
constexpr Port first_pic_mask = 0x21;
constexpr Port second_pic_mask = 0xa1;

constexpr u64 cpuid_x2apic = bit(21);
constexpr u32 apic_base_msr = 0x1b;
constexpr u64 apic_base_x2apic = bit(10);
constexpr u64 apic_base_enable = bit(11);
constexpr u64 xapic_address = 0xfee0'0000;
constexpr u32 first_x2apic_msr = 0x800;
constexpr u32 last_x2apic_msr = 0x8ff;
constexpr u32 spurious_vector_msr = 0x80f;
constexpr u64 apic_software_enable = bit(8);
constexpr u64 spurious_vector = 0xff;

constexpr u64 stack_bytes = 1 << 20;  // At the top of RAM.

class BareMetal final : public Hardware {
public:
    void start(u64 ram_size)
    {
        free_ = reinterpret_cast<u64>(image_end);
        limit_ = std::min(ram_size, xapic_address) - stack_bytes;

        write_port(first_pic_mask, u8{0xff});
        write_port(second_pic_mask, u8{0xff});
        has_x2apic_ = (cpuid(1, 0).ecx & cpuid_x2apic) != 0;
        change_bits(*this, apic_base_msr, apic_base_enable, true);
        if (has_x2apic_) {
            change_bits(*this, apic_base_msr, apic_base_x2apic, true);
        }
        write_msr(spurious_vector_msr, apic_software_enable | spurious_vector);
    }

    u64 read_msr(u32 address) override
    {
        if (const volatile u32* mapped = xapic_register(address)) {
            return *mapped;
        }
        u32 low = 0;
        u32 high = 0;
        asm volatile("rdmsr" : "=a"(low), "=d"(high) : "c"(address) : "memory");
        return u64{high} << 32 | low;
    }

    void write_msr(u32 address, u64 value) override
    {
        const auto low = static_cast<u32>(value);
        if (volatile u32* mapped = xapic_register(address)) {
            *mapped = low;
        } else {
            asm volatile("wrmsr" : : "c"(address), "a"(low), "d"(value >> 32) : "memory");
        }
    }

    bool has_msr(u32 address) override { return probe_msr(address); }

    CpuidResult cpuid(u32 leaf, u32 subleaf) override
    {
        CpuidResult result;
        asm volatile("cpuid"
                     : "=a"(result.eax), "=b"(result.ebx), "=c"(result.ecx), "=d"(result.edx)
                     : "a"(leaf), "c"(subleaf));
        return result;
    }

    Allocation allocate(u64 size, u64 alignment) override
    {
        const u64 start = (free_ + alignment - 1) / alignment * alignment;
        if (start > limit_ || size > limit_ - start) {
            return {};
        }
        free_ = start + size;
        auto* const pointer = reinterpret_cast<u8*>(start);
        std::fill_n(pointer, size, u8{0});
        return {pointer, start, start};
    }

private:
    /// Where an x2APIC MSR's register is mapped, if the part has only an xAPIC.
    volatile u32* xapic_register(u32 address) const
    {
        if (has_x2apic_ || address < first_x2apic_msr || address > last_x2apic_msr) {
            return nullptr;
        }
        return reinterpret_cast<volatile u32*>(xapic_address + (address - first_x2apic_msr) * 16);
    }

    bool has_x2apic_ = false;
    u64 free_ = 0;
    u64 limit_ = 0;
};

constinit BareMetal machine;

}  // namespace

Hardware& hardware()
{
    return machine;
}

void exit_image(int status)
{
    write_port(exit_port, status);
    for (;;) {
        asm volatile("hlt");
    }
}

extern "C" [[noreturn]] void start_image(u64 ram_size)
{
    open_console();
    load_descriptor_tables();
    machine.start(ram_size);
    std::for_each(+constructors_start, +constructors_end, [](auto construct) { construct(); });
    exit_image(image_main());
}

}  // namespace tracesim::firmware
