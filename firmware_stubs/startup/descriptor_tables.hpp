#pragma once

namespace tracesim::firmware {

/// Loads a GDT with rings 0 and 3, a TSS, and an IDT for the exceptions and the NMI.
void load_descriptor_tables();

}  // namespace tracesim::firmware
