"""A simulated download in the layouts of ADNI's table reference."""

import numpy as np
import pandas as pd

from alois.simulate.visits import simulate_adni

CORTEX = [13, 14, 15, 23, 25, 31, 34, 35, 36, 38, 39, 43, 45, 46, 47, 48, 49, 50, 51, 52]
TEMPORAL = [26, 32, 40, 44, 58, 60]  # these thin with the disease, and take up tau
TAU_REGIONS = ["ENTORHINAL", "FUSIFORM", "INFERIORTEMPORAL", "MIDDLETEMPORAL"]
OTHER_REGIONS = ["CUNEUS", "LINGUAL", "PRECENTRAL", "POSTCENTRAL", "INSULA", "PARACENTRAL"]


def write_download(folder, people=160, seed=0):
    """Write the tables, and return the same cohort as ADNIMERGE had it."""
    random = np.random.default_rng(seed)
    ids = [f"{site:03d}_S_{n:04d}" for n, site in enumerate(random.integers(2, 9, people), 1)]
    activity = pd.Series(random.normal(size=people), ids)
    merged = simulate_adni(people, seed, activity, shares=(0.05, 0.9, 0.05)).adnimerge
    merged = merged.reset_index(drop=True)
    first, date = merged["VISCODE"] == "bl", pd.to_datetime(merged["EXAMDATE"])
    level = merged["PTID"].map(activity).to_numpy()

    def write(name, columns, dated="VISDATE", screening=None, rows=None):
        early = first & bool(screening)
        table = pd.DataFrame(
            {
                "PHASE": "ADNI2",
                "PTID": merged["PTID"],
                "RID": merged["RID"],
                "VISCODE": np.where(first, "v01" if screening else "v03", "v11"),
                "VISCODE2": merged["VISCODE"].mask(early, screening),
                dated: (date - pd.to_timedelta(20 * early, "D")).dt.strftime("%Y-%m-%d"),
                **columns,
                "ID": merged.index + 7,
                "SITEID": merged["PTID"].str[:3].astype(int),
                "update_stamp": "2025-01-01 00:00:00",
            }
        )
        table[slice(None) if rows is None else rows].to_csv(folder / f"{name}.csv", index=False)

    def measured(name):
        return pd.to_numeric(merged[name].astype(str).str.lstrip("<>"), errors="coerce")

    def noise(size):
        return random.normal(0, size, len(merged))

    states = merged["DX"].map({"CN": 1, "MCI": 2, "Dementia": 3})
    write("DXSUM", {"DIAGNOSIS": states}, "EXAMDATE")
    write("MMSE", {"MMSCORE": measured("MMSE").fillna(-1)}, screening="sc")
    write("ADAS", {"TOTAL13": measured("ADAS13")})
    write("FAQ", {"FAQTOTAL": measured("FAQ").fillna(-4)})
    write("NEUROBAT", {f"AVTOT{n}": measured("RAVLT_immediate") / 5 for n in range(1, 6)})
    born = (date - pd.to_timedelta(merged["AGE"] * 365.25, "D")).dt
    person = {"PTGENDER": merged["PTGENDER"].map({"Male": 1, "Female": 2})}
    person |= {"PTDOB": born.strftime("%m/%Y"), "PTDOBYY": born.year}
    write("PTDEMOG", person | {"PTEDUCAT": merged["PTEDUCAT"]}, screening="sc", rows=first)
    genotype = merged["APOE4"].map({0: "3/3", 1: "3/4", 2: "4/4"})
    write("APOERES", {"GENOTYPE": genotype}, "APTESTDT", "sc", first)
    csf = {"ABETA42": measured("ABETA"), "TAU": measured("TAU"), "PTAU": measured("PTAU")}
    write("ELECSYS", csf, "EXAMDATE", rows=csf["TAU"].notna())
    plasma = {"pT217_F": np.exp(0.4 * level + noise(0.3) - 1), "NfL_Q": np.exp(noise(0.3) + 3)}
    write("PLASMA", plasma, "EXAMDATE", rows=first)
    scans = {"IMAGEUID": merged.index + 1000, "FIELD_STRENGTH": "3T", "OVERALLQC": "Pass"}
    scans |= {"ST10CV": merged["ICV"], "ST29SV": measured("Hippocampus") / 2}
    scans |= {"ST88SV": scans["ST29SV"] + 40, "ST24CV": measured("Entorhinal") / 2}
    scans |= {"ST29SV": scans["ST29SV"] - 40, "ST83CV": scans["ST24CV"]}
    for left in CORTEX + TEMPORAL:
        for code in (left, left + 59):
            scans[f"ST{code}TA"] = 2.5 + noise(0.1) - 0.12 * level * (left in TEMPORAL)
    write("UCSFFSX7", scans, "EXAMDATE", "scmri", scans["ST29SV"].notna())
    pet = {
        f"CTX_{side}_{region}_SUVR": 1.3 + noise(0.08) + 0.1 * level * (region in TAU_REGIONS)
        for region in TAU_REGIONS + OTHER_REGIONS
        for side in ("LH", "RH")
    }
    write("TAU_PET", {"qc_flag": 2, "TRACER": "FTP"} | pet, "SCANDATE", rows=first)
    return merged
