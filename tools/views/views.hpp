#pragma once

#include "tools/output_set.hpp"
#include "tools/page/page.hpp"
#include "tools/views/timelines.hpp"

namespace tracesim::tools {

/// A command's own options, followed by those of Views.
std::vector<Option> with_view_options(std::vector<Option> options);

/// The window that --window gives. Throws InputError.
analysis::Window chosen_window(const Arguments& arguments);

/// The log, the waveform and the page of a command's runs. Failures throw InputError.
class Views {
public:
    /// With `always_records` there are timelines even if no file needs them.
    Views(const Arguments& arguments, OutputSet& outputs, bool always_records = false);

    bool has_page() const { return page_ != nullptr; }
    bool wants_anything() const { return records_ || log_ != nullptr; }

    /// Sends what it observes to the log, if there is one.
    void log(const Watched& machine);
    /// The same, and returns what records the run, or null.
    analysis::TimelineRecorder* watch(const Watched& machine);
    /// Adds a line that is no observation, if the window is open.
    void add_to_log(Cycles now, std::string_view line);
    Timelines& timelines() { return timelines_; }

    /// Writes the files, and says on standard error what they leave out. A page that has no
    /// variants gets the runs that were watched.
    void finish(Page page);

private:
    void end_log();
    void write_waveform(std::span<const analysis::Timeline> timelines);

    analysis::Window window_;
    OutputFile* log_;
    OutputFile* waveform_;
    OutputFile* signal_list_;
    OutputFile* page_;
    bool records_;
    Timelines timelines_;
    std::optional<analysis::WindowGate> log_gate_;
    analysis::Cut log_cut_;
};

}  // namespace tracesim::tools
