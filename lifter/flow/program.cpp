#include "lifter/flow/program.hpp"

#include <utility>

#include "lifter/flow/explorer.hpp"
#include "lifter/flow/stack_height.hpp"
#include "lifter/flow/x87_depth.hpp"
#include "lifter/image/c_library.hpp"

namespace podlift::lifter {
namespace {

enum class Edges { tail_calls, all_calls };

std::set<Address> functions_from(const Program& program, Address entry, Edges edges) {
    std::set<Address> reached{entry};
    std::vector<Address> work{entry};
    const auto visit = [&](const std::set<Address>& entries) {
        for (const Address next : entries) {
            if (reached.insert(next).second) work.push_back(next);
        }
    };
    while (!work.empty()) {
        const Function& function = program.functions.at(work.back());
        work.pop_back();
        visit(function.tail_callees);
        if (edges == Edges::all_calls) visit(function.callees);
    }
    return reached;
}

std::set<Address> instructions_of(const Program& program, const std::set<Address>& entries) {
    std::set<Address> instructions;
    for (const Address entry : entries) {
        for (const Address address : program.functions.at(entry).body) {
            if (address < import_area && program.sites.at(address).instruction) instructions.insert(address);
        }
    }
    return instructions;
}

void mark_allocating_functions(const Image& image, Program& program) {
    std::vector<Address> work;
    for (const Import& import : image.imports) {
        if (import.has_body && find_in_c_library(import.name)->kind == LibraryName::Kind::allocator)
            work.push_back(import.address);
    }
    if (work.empty()) return;
    std::map<Address, std::vector<Address>> callers;
    for (const auto& [entry, function] : program.functions) {
        for (const Address callee : function.callees) callers[callee].push_back(entry);
        for (const Address callee : function.tail_callees) callers[callee].push_back(entry);
    }
    while (!work.empty()) {
        Function& function = program.functions.at(work.back());
        work.pop_back();
        if (std::exchange(function.allocates, true)) continue;
        work.insert(work.end(), callers[function.entry].begin(), callers[function.entry].end());
    }
}

} // namespace

std::set<Address> Site::successors() const {
    std::set<Address> next = flow == Flow::call ? std::set<Address>() : targets;
    if (continues) next.insert(after());
    for (const Site& variant : variants) next.merge(variant.successors());
    return next;
}

std::vector<const Site*> Site::forms() const {
    std::vector<const Site*> all{this};
    for (const Site& variant : variants) all.push_back(&variant);
    return all;
}

const Site* Program::find(Address address) const {
    const auto found = sites.find(address);
    return found == sites.end() ? nullptr : &found->second;
}

std::set<Address> Program::call_tree(Address entry) const { return functions_from(*this, entry, Edges::all_calls); }

std::set<Address> Program::own_instructions(Address entry) const {
    return instructions_of(*this, functions_from(*this, entry, Edges::tail_calls));
}

std::set<Address> Program::callee_instructions(Address entry) const {
    std::set<Address> instructions = instructions_of(*this, call_tree(entry));
    for (const Address own : own_instructions(entry)) instructions.erase(own);
    return instructions;
}

Program recover_program(const Image& image, const std::set<Address>& entries, const std::set<Address>& boundaries,
                        const CodeHints& hints, const CodeHints& learned) {
    Program program = explore(image, entries, boundaries, hints, learned);
    analyse_stack_heights(program);
    analyse_x87_depth(program);
    mark_allocating_functions(image, program);
    return program;
}

} // namespace podlift::lifter
