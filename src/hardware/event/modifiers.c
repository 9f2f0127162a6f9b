/* The letters after an event or a group, and the exclude bits that each driver accepts. */
#include "hardware/event/resolver.h"

enum { MOST_PRECISE = 3 };

struct pms_error *pms_modifiers_check(struct pms_resolver *resolver, struct pms_word letters)
{
    if (!letters.text)
        return NULL;
    size_t known = strspn(letters.text, PMS_MODIFIER_LETTERS ":");
    const char *bpf = strchr(letters.text, 'b');
    if (letters.text[known])
        return pms_invalid(resolver, letters.at + known,
                           "unknown modifier in '%.30s'; the modifiers are u k h G H I p P S D e W",
                           letters.text);
    if (bpf)
        return pms_mistake(resolver, letters.at + (size_t)(bpf - letters.text),
                           pms_error_new(PMS_ERROR_UNSUPPORTED,
                                         "perf's modifier 'b' (counting in BPF) is not supported"));
    return NULL;
}

/* How often the event and its group give a letter. */
static size_t given(const struct pms_resolver *resolver, char letter)
{
    const char *texts[] = {resolver->written->letters.text, resolver->group_letters.text};
    size_t count = 0;
    for (size_t i = 0; i < PMS_LENGTH(texts); i++)
        for (const char *at = texts[i]; at && *at; at++)
            count += *at == letter;
    return count;
}

static struct pms_modifiers from_letters(const struct pms_resolver *resolver, bool hides_guests)
{
    bool user = given(resolver, 'u'), kernel = given(resolver, 'k'), hv = given(resolver, 'h');
    bool guest = given(resolver, 'G'), host = given(resolver, 'H');
    bool levels = user || kernel || hv;
    return (struct pms_modifiers){
        .levels_given = levels,
        .exclude_user = levels && !user,
        .exclude_kernel = levels && !kernel,
        .exclude_hv = levels && !hv,
        .guest_given = guest || host,
        .exclude_host = guest && !host,
        .exclude_guest = !guest && (host || hides_guests),
        .exclude_idle = given(resolver, 'I'),
        .pinned = resolver->leads && given(resolver, 'D'),
        .exclusive = resolver->leads && given(resolver, 'e'),
        .sample_read = given(resolver, 'S'),
        .most_precise = given(resolver, 'P'),
        .precise = (unsigned char)PMS_MIN(given(resolver, 'p'), MOST_PRECISE),
    };
}

static struct pms_error *refuse(const struct pms_resolver *resolver, const struct pms_pmu *pmu,
                                const char *why)
{
    struct pms_word letters = resolver->written->letters;
    return pms_invalid(resolver, letters.text ? letters.at : resolver->group_letters.at, "%s %s",
                       pmu->family, why);
}

struct pms_error *pms_modifiers_apply(struct pms_resolver *resolver, struct pms_encoding *encoding)
{
    const struct pms_pmu *pmu = encoding->pmu;
    struct pms_modifiers *modifiers = &encoding->modifiers;
    *modifiers = from_letters(resolver, pmu->kind == PMS_PMU_CORE || pmu->kind == PMS_PMU_SOFTWARE);
    if (given(resolver, 'p') > MOST_PRECISE)
        return refuse(resolver, pmu, "has no precision beyond ppp");
    if (given(resolver, 'R'))
        encoding->unimplemented = "retirement latency (the modifier R) is sampled, not counted";

    const struct pms_rule *excludes = &pms_no_rule;
    if (pmu->kind != PMS_PMU_UNCORE)
        PMS_TRY(pms_encoding_rule(resolver->list->context, pmu, PMS_RULE_EXCLUDES, &excludes));
    const struct pms_format_field *filter = NULL;
    if (pms_rule_text(excludes, "unless"))
        PMS_TRY(pms_pmu_field(pmu, pms_rule_text(excludes, "unless"), &filter));
    if (filter) {
        if (modifiers->exclude_host || modifiers->exclude_guest || modifiers->exclude_idle)
            return refuse(resolver, pmu, "takes none of the modifiers G H I");
        /* Set in any case: --all-user, or the user's privilege, may yet leave a level out. */
        pms_format_field_set(filter, encoding->config, 1);
    } else if (pmu->kind == PMS_PMU_UNCORE || pms_rule_term(excludes, "none")) {
        if (modifiers->exclude_user || modifiers->exclude_kernel || modifiers->exclude_hv ||
            modifiers->exclude_host || modifiers->exclude_guest || modifiers->exclude_idle)
            return refuse(resolver, pmu,
                          "counts whatever runs, so it takes none of the modifiers u k h G H I");
        modifiers->lacks_levels = modifiers->levels_given = modifiers->guest_given = true;
    }
    if (pms_rule_term(excludes, "guest")) {
        if (!modifiers->exclude_guest)
            return refuse(resolver, pmu, "cannot count in guests, so it does not take G");
        modifiers->guest_given = true;
    }
    return NULL;
}
