#pragma once

#include <functional>
#include <string>

#include "lifter/analysis/interface.hpp"
#include "lifter/emit/part_text.hpp"

namespace podlift::lifter {

// More to say in an instruction's comment.
using Annotator = std::function<std::string(const Function&, Address)>;

// How a routine starts if a hand port takes its place.
struct HandPortCall {
    std::string symbol;
    u16 pops = 0;
};

// For each function's entry, these are the control words that its x87 code is compiled for. They differ in their modes.
using ControlWords = std::map<Address, std::vector<u16>>;

// Writes the definitions of a program's functions.
class FunctionWriter {
public:
    FunctionWriter(const Image& image, const Program& program, const Names& names, Annotator annotate = {},
                   ControlWords control_words = {})
        : image_(image),
          program_(program),
          names_(names),
          annotate_(std::move(annotate)),
          control_words_(std::move(control_words)) {}

    std::string text(const Function& function, const std::optional<Script>& signature = std::nullopt,
                     const std::optional<HandPortCall>& hand_port = std::nullopt);

    // These are the traps of all that it has written.
    const std::vector<Trap>& traps() const { return traps_; }

private:
    std::string lifted_text(const Function& function, const std::string& opening, std::vector<Trap>& traps) const;

    const Image& image_;
    const Program& program_;
    const Names& names_;
    Annotator annotate_;
    ControlWords control_words_;
    FlagPlan flags_{program_};
    Interfaces interfaces_{program_};
    std::vector<Trap> traps_;
};

} // namespace podlift::lifter
