#include "harness/trace/event_stream.hpp"

#include <fmt/format.h>
#include <gmock/gmock.h>

#include <algorithm>

#include "harness/cases/layout.hpp"
#include "harness/engines/unicorn/unicorn_engine.hpp"
#include "tests/support/assemble.hpp"
#include "tests/support/paths.hpp"

namespace podlift::harness {
namespace {

using ::testing::Contains;
using ::testing::ElementsAre;

class Accesses final : public EventStream {
public:
    explicit Accesses(const Environment& environment) : EventStream(environment) {}

    std::vector<std::string> seen;

private:
    void on_event(const Event& event, const Paused&) override {
        for (const MemoryAccess& access : event.accesses) {
            if (access.operand->is_stack_slot()) continue;
            seen.push_back(fmt::format("{} {} at {:#x}{}", access.written ? "writes" : "reads", access.size,
                                       access.address, event.has_faulted ? ", and faults" : ""));
        }
    }
};

std::vector<std::string> accesses_of(std::string code) {
    constexpr Address stack_top = 0x10000ffc;
    const testing::ScratchDir folder;
    std::ranges::replace(code, '|', '\n');
    testing::assemble_pe(folder / "a.exe", code);
    const lifter::Image image = lifter::load_image(folder / "a.exe");
    const Environment environment{image};
    Accesses stream(environment);
    const Case start{.cpu = {.esp = stack_top, .edi = 0x4f0010, .eip = 0x401000},
                     .memory = {{{0x10000000, 0x1000}}, {dword_patch(stack_top, return_address)}}};
    make_unicorn_engine(environment)->run(start, 1000, &stream);
    return stream.seen;
}

TEST(EventStream, ARepeatedInstructionIsOneEventOfAllItsTurns) {
    EXPECT_THAT(accesses_of("mov ecx, 3 | std | rep stosd | cld | rep stosb | ret"),
                ElementsAre("writes 12 at 0x4f0008"));
}

TEST(EventStream, APatchedInstructionIsDecodedAgain) {
    const auto seen =
        accesses_of("mov ecx, 2 | again: mov ebx, [0x4f0000] | add byte [again + 2], 8 | loop again | ret");
    EXPECT_THAT(seen, Contains("reads 4 at 0x4f0000"));
    EXPECT_THAT(seen, Contains("reads 4 at 0x4f0008"));
}

TEST(EventStream, TheInstructionThatFaultsIsTheLastEvent) {
    EXPECT_THAT(accesses_of("mov al, [eax + 0x10] | ret"), ElementsAre("reads 1 at 0x10, and faults"));
}

} // namespace
} // namespace podlift::harness
