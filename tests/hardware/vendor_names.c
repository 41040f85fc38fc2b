/* Stands in for libpfm4 on a hybrid CPU: each kind of core has its own number for one name. */
#include <linux/perf_event.h>
#include <perfmon/pfmlib.h>
#include <string.h>

enum { BIG_MODEL = 1000, SMALL_MODEL };

pfm_err_t pfm_initialize(void)
{
    return PFM_SUCCESS;
}

pfm_err_t pfm_get_pmu_info(pfm_pmu_t model, pfm_pmu_info_t *info)
{
    if ((int)model != BIG_MODEL && (int)model != SMALL_MODEL)
        return PFM_ERR_NOTSUPP;
    *info = (pfm_pmu_info_t){.name = (int)model == BIG_MODEL ? "adl_glc" : "adl_grt",
                             .pmu = model,
                             .type = PFM_PMU_TYPE_CORE,
                             .first_event = -1,
                             .is_present = 1};
    return PFM_SUCCESS;
}

/* Without a model, the first that has the name answers. */
pfm_err_t pfm_get_os_event_encoding(const char *name, int levels, pfm_os_t system, void *encoding)
{
    struct perf_event_attr *attr = *(struct perf_event_attr **)encoding;
    int is_small = strncmp(name, "adl_grt::", 9) == 0;
    if (!strstr(name, "both.any") && (is_small || !strstr(name, "big.any")))
        return PFM_ERR_NOTFOUND;
    attr->type = is_small ? 80 : PERF_TYPE_RAW;
    attr->config = is_small ? 0x22 : 0x11;
    return PFM_SUCCESS;
}

pfm_err_t pfm_get_event_info(int index, pfm_os_t system, pfm_event_info_t *info)
{
    info->pmu = (pfm_pmu_t)BIG_MODEL;
    return PFM_SUCCESS;
}

int pfm_get_event_next(int index)
{
    return -1;
}

pfm_err_t pfm_get_event_attr_info(int index, int attribute, pfm_os_t system,
                                  pfm_event_attr_info_t *info)
{
    return PFM_ERR_INVAL;
}
