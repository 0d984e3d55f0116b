#include "harness/compare/generated_code.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "harness/engines/unicorn/unicorn_engine.hpp"
#include "harness/trace/event_stream.hpp"
#include "lifter/image/c_library.hpp"

namespace podlift::harness {
namespace {

bool covers(const std::vector<Patch>& patches, Address address) {
    return std::ranges::any_of(patches,
                               [&](const Patch& patch) { return address - patch.address < patch.bytes.size(); });
}

class WriterSearch final : public EventStream {
public:
    WriterSearch(const Environment& environment, Address code) : EventStream(environment), code_(code) {}

    bool before(Address address, const Paused& engine) override {
        return EventStream::before(address, engine) && address != code_;
    }

    std::string writer, jump;

private:
    void on_event(const Event& event, const Paused&) override {
        if (!event.footprint->instruction) return;
        const auto text = [&] {
            return fmt::format("`{}` at {}", event.footprint->instruction->text(),
                               lifter::code_address_text(event.address));
        };
        const auto writes_it = [&](const MemoryAccess& access) {
            return access.written && access.range().contains(code_);
        };
        if (std::ranges::any_of(event.accesses, writes_it)) writer = text();
        if (event.next == code_ && event.address != code_) jump = text();
    }

    Address code_;
};

} // namespace

bool has_come_to_code_in_buffer(const Environment& environment, const Case& start, const Result& end,
                                const Space& memory, bool trusts_inputs) {
    const Address target = end.cpu.eip;
    if (end.outcome.reason != Reason::memory || memory.is_executable(target) || !memory.can_read(target, 1))
        return false;
    if (!trusts_inputs) return environment.heap.contains(target) && covers(memory.changes(start), target);
    return covers(start.memory.patches, target) || covers(start.setup->patches, target) ||
           covers(memory.changes(start), target);
}

std::string refusal_of_generated_code(const Environment& environment, const Case& start, u64 budget, Address address) {
    WriterSearch search(environment, address);
    make_unicorn_engine(environment)->run(start, budget, &search);
    return fmt::format(
        "generated code: {} goes to {:#x}, where the file has no such instruction. {}. Code that is made at run time "
        "cannot be lifted; give the routine a hand port",
        search.jump.empty() ? "the call" : search.jump, address,
        search.writer.empty() ? "The call did not write it, so it comes from the inputs or from other code"
                              : "It was written by " + search.writer);
}

} // namespace podlift::harness
