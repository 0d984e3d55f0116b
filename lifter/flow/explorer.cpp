#include "lifter/flow/explorer.hpp"

#include <algorithm>
#include <deque>

#include "lifter/flow/indirect.hpp"
#include "lifter/support/error.hpp"

namespace podlift::lifter {
namespace {

constexpr std::size_t max_indirect_targets = 1'000'000;

constexpr std::string_view imports_that_never_return[] = {
    "abort",         "exit",        "_exit",         "_Exit",         "_amsg_exit",         "longjmp",
    "ExitProcess",   "ExitThread",  "FatalAppExitA", "FatalExit",     "_CxxThrowException", "__stack_chk_fail",
    "__assert_fail", "__cxa_throw", "__chk_fail",    "_Unwind_Resume"};

bool names_register(const Instruction& instruction, ZydisRegister reg) {
    const auto operands = instruction.visible();
    return !operands.empty() && operands[0].type == ZYDIS_OPERAND_TYPE_REGISTER && operands[0].reg.value == reg;
}

// `call` then `pop` is how code finds its own address, or that of data after the call.
// A real callee that pops its return address pushes it again or jumps to it.
bool only_pushes_address(const Image& image, const Instruction& call, Address target) {
    if (target == call.next()) return true;
    auto instruction = decode(image.bytes_at(target), target);
    if (!instruction || instruction->mnemonic() != ZYDIS_MNEMONIC_POP) return false;
    if (instruction->operands[0].type != ZYDIS_OPERAND_TYPE_REGISTER) return false;
    const ZydisRegister popped = instruction->operands[0].reg.value;
    for (int distance = 0; distance < 200; ++distance) {
        instruction = decode(image.bytes_at(instruction->next()), instruction->next());
        if (!instruction || instruction->flow() == Flow::ret) break;
        const bool jumps = instruction->flow() == Flow::jump;
        if (jumps && !instruction->direct_target()) return false;
        if (instruction->mnemonic() == ZYDIS_MNEMONIC_PUSH && names_register(*instruction, popped)) return false;
    }
    return true;
}

// Code after a call is followed only once a callee is known to return, so data after one that does not stays data.
class Explorer {
public:
    Explorer(const Image& image, std::set<Address> boundaries, const CodeHints& hints)
        : image_(image), hints_(hints), boundaries_(std::move(boundaries)) {
        for (const Symbol& symbol : image.symbols) {
            if (symbol.exported && symbol.code) boundaries_.insert(symbol.address);
        }
        for (const Import& import : image.imports) {
            boundaries_.insert(import.address);
            if (import.stubbed) add_function(import.address);
        }
    }

    Function& add_function(Address entry) {
        const auto [place, is_new] = program_.functions.try_emplace(entry, Function{.entry = entry});
        if (is_new) work_.push_back({entry, entry});
        return place->second;
    }

    Program finish() {
        // Indirect transfers wait until the code round them is known: it bounds their tables.
        while (!work_.empty() || !indirect_.empty()) {
            auto& queue = work_.empty() ? indirect_ : work_;
            const bool resolving = work_.empty();
            const Place place = queue.front();
            queue.pop_front();
            resolving ? resolve(place) : visit(place);
        }
        return std::move(program_);
    }

private:
    struct Place {
        Address function;
        Address address;
    };

    void check_limit(std::size_t count, std::size_t limit, const char* what) const {
        if (count <= limit) return;
        throw Error("{}: the routines reach more than {} {}, the limit; select fewer with -r", image_.path.string(),
                    limit, what);
    }

    void visit(Place place) {
        Function& function = program_.functions.at(place.function);
        if (!function.body.insert(place.address).second) return;
        check_limit(++visited_, max_instructions, "instructions");
        auto site = program_.sites.find(place.address);
        if (site == program_.sites.end())
            site = program_.sites.emplace(place.address, read_site(image_, place.address)).first;

        if (const Import* import = image_.import_at(place.address); import != nullptr && !import->stubbed) {
            if (!never_returns(*import)) mark_returning(function);
        } else if (is_indirect(site->second)) {
            indirect_.push_back(place);
        } else {
            follow(function, site->second);
        }
    }

    static bool is_indirect(const Site& site) {
        return site.flow != Flow::next && site.flow != Flow::stop && !site.instruction->direct_target();
    }

    void resolve(Place place) {
        Site& site = program_.sites.at(place.address);
        Function& function = program_.functions.at(place.function);
        if (resolved_.insert(site.address).second) {
            const IndirectTargets found = find_indirect_targets(image_, program_, path_to(site));
            site.targets = found.targets;
            site.tables = found.tables;
            // A jump through one pointer is a thunk, and leads to a routine of its own.
            if (found.through_pointer) boundaries_.insert(found.targets.begin(), found.targets.end());
        }
        indirect_targets_ += site.targets.size();
        check_limit(indirect_targets_, max_indirect_targets, "targets of indirect jumps and calls");
        const bool may_leave = site.flow == Flow::ret || (site.flow == Flow::jump && site.targets.empty());
        if (may_leave) mark_returning(function);
        follow(function, site);
    }

    void follow(Function& function, Site& site) {
        if (site.flow == Flow::stop) return;
        const bool unknown_callee = site.targets.size() != 1;
        bool known_to_continue = false;
        if (const auto hinted = hints_.targets.find(site.address);
            hinted != hints_.targets.end() && site.flow != Flow::next) {
            site.targets.insert(hinted->second.begin(), hinted->second.end());
            known_to_continue = site.flow == Flow::call && site.targets.erase(site.instruction->next()) != 0;
        }
        for (const Address target : site.targets) {
            site.flow == Flow::call ? call(function, site, target) : go(function, site, target);
        }
        if (site.continues || (site.flow == Flow::call && (unknown_callee || known_to_continue))) go_on(function, site);
    }

    void call(Function& function, Site& site, Address target) {
        function.callees.insert(target);
        if (add_function(target).returns) return go_on(function, site);
        waiting_calls_[target].push_back({function.entry, site.address});
    }

    void go_on(Function& function, Site& site) {
        site.continues = true;
        go(function, site, site.instruction->next());
    }

    void go(Function& function, const Site& from, Address to) {
        const bool runs_on = to == from.instruction->next();
        if (runs_on || !predecessors_.contains(to)) predecessors_[to] = from.address;
        if (to == function.entry || !boundaries_.contains(to) || function.body.contains(to)) {
            work_.push_back({function.entry, to});
        } else if (function.tail_callees.insert(to).second) {
            if (add_function(to).returns) return mark_returning(function);
            waiting_jumps_[to].push_back(function.entry);
        }
    }

    void mark_returning(Function& first) {
        for (std::vector<Address> entries{first.entry}; !entries.empty();) {
            Function& function = program_.functions.at(entries.back());
            entries.pop_back();
            if (function.returns || hints_.no_return.contains(function.entry)) continue;
            function.returns = true;
            for (const Address jumper : std::exchange(waiting_jumps_[function.entry], {})) entries.push_back(jumper);
            for (const Place& caller : std::exchange(waiting_calls_[function.entry], {})) {
                go_on(program_.functions.at(caller.function), program_.sites.at(caller.address));
            }
        }
    }

    // One way to reach the site, latest first.
    std::vector<const Instruction*> path_to(const Site& site) const {
        std::vector<const Instruction*> path{&*site.instruction};
        while (path.size() < 48) {
            const auto before = predecessors_.find(path.back()->address);
            if (before == predecessors_.end() || program_.functions.contains(path.back()->address)) break;
            path.push_back(&*program_.sites.at(before->second).instruction);
        }
        return path;
    }

    const Image& image_;
    const CodeHints& hints_;
    std::set<Address> boundaries_;
    Program program_;
    std::size_t visited_ = 0, indirect_targets_ = 0;
    std::deque<Place> work_;
    std::deque<Place> indirect_;
    std::set<Address> resolved_;
    std::map<Address, Address> predecessors_;
    std::map<Address, std::vector<Place>> waiting_calls_;
    std::map<Address, std::vector<Address>> waiting_jumps_;
};

} // namespace

bool never_returns(const Import& import) { return std::ranges::count(imports_that_never_return, import.name) != 0; }

const Import* unset_variable_used_by(const Image& image, const Instruction& instruction) {
    if (instruction.mnemonic() == ZYDIS_MNEMONIC_NOP) return nullptr;
    for (const ZydisDecodedOperand& operand : instruction.visible()) {
        if (operand.type != ZYDIS_OPERAND_TYPE_MEMORY || operand.mem.type != ZYDIS_MEMOP_TYPE_MEM) continue;
        if (operand.mem.base != ZYDIS_REGISTER_NONE || operand.mem.index != ZYDIS_REGISTER_NONE) continue;
        const auto address = static_cast<Address>(operand.mem.disp.value);
        if (const Import* import = address < import_area ? image.unset_variable_at(address) : nullptr) return import;
    }
    return nullptr;
}

Site read_site(const Image& image, Address address) {
    Site site{.address = address, .instruction = decode(image.bytes_at(address), address)};
    if (!site.instruction) return site;
    const Instruction& instruction = *site.instruction;
    site.flow = instruction.flow();
    site.continues = site.flow == Flow::next || site.flow == Flow::branch;
    if (const auto target = instruction.direct_target(); target && site.flow != Flow::stop && site.flow != Flow::next) {
        site.targets = {*target};
        const bool is_near_call =
            site.flow == Flow::call && !instruction.is_far() && instruction.info.operand_width == 32;
        if (is_near_call && only_pushes_address(image, instruction, *target)) site.flow = Flow::jump;
    }
    return site;
}

Program explore(const Image& image, const std::set<Address>& entries, const std::set<Address>& boundaries,
                const CodeHints& hints) {
    std::set<Address> all_entries = boundaries;
    all_entries.insert(entries.begin(), entries.end());
    Explorer explorer(image, std::move(all_entries), hints);
    for (const Address entry : entries) explorer.add_function(entry);
    return explorer.finish();
}

} // namespace podlift::lifter
