#include "lifter/analysis/x87_model.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "lifter/isa/x87_forms.hpp"

namespace podlift::lifter {
namespace {

std::string cause_at(const Program& program, const Site& site) {
    const X87Form* const form = x87_form(*site.instruction);
    const auto has_no_depth = [&](Address target) {
        return program.functions.contains(target) && !program.functions.at(target).x87_depth;
    };
    const char* const why =
        site.instruction->is_mmx()                                  ? "is an MMX instruction"
        : form != nullptr && form->needs != X87Form::Needs::nothing ? "has no fixed effect on the stack"
        : site.is_open                                              ? "may go to code that is not known"
        : std::ranges::any_of(site.targets, has_no_depth)           ? "goes to code that recurses or has no fixed depth"
                                                          : "leads on with another depth than a second path does";
    return fmt::format("`{}` at {:#x} {}", site.instruction->text(), site.address, why);
}

} // namespace

X87Model x87_model_of(const Function& function) {
    if (function.has_mmx) return X87Model::reference;
    if (function.fast_x87) return X87Model::fast;
    const bool uses_stack = !function.x87_depth || function.x87_depth->inputs + function.x87_depth->peak > 0;
    return function.has_x87 && uses_stack ? X87Model::ring : X87Model::none;
}

std::vector<std::string> slow_x87_remarks(const Program& program, Address entry) {
    std::vector<std::string> remarks;
    for (const Address each : program.call_tree(entry)) {
        const Function& function = program.functions.at(each);
        const X87Model model = x87_model_of(function);
        if (!function.has_x87 || model < X87Model::ring) continue;
        remarks.push_back(fmt::format(
            "{} runs on the {} model of the x87: {}", each == entry ? "it" : fmt::format("its callee at {:#x}", each),
            model == X87Model::ring ? "slower ring" : "slow reference",
            function.x87_obstacle ? cause_at(program, program.sites.at(*function.x87_obstacle))
                                  : "it runs beside MMX code, `fnsave` or `fldenv`, which can see popped registers"));
    }
    return remarks;
}

} // namespace podlift::lifter
