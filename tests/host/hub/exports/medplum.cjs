// Gives a JSON list of FHIR bundles to Medplum. `validate` prints each one's errors, with those of each resource
// against the profile that it claims. `load` posts them to its router, and prints what it then holds.
const core = require("@medplum/core");
const { readJson } = require("@medplum/definitions");
const { FhirRouter, MemoryRepository, makeSimpleRequest } = require("@medplum/fhir-router");

for (const part of ["types", "resources"]) {
  core.indexStructureDefinitionBundle(readJson(`fhir/r4/profiles-${part}.json`));
}

function validate(bundles) {
  const { entry } = readJson("fhir/r4/profiles-others.json");
  const profiles = new Map(entry.map(({ resource }) => [resource.url, resource]));

  function errorsOf(resource, url) {
    if (url && !profiles.has(url)) return [`no profile ${url}`];
    try {
      core.validateResource(resource, { profile: profiles.get(url) });
      return [];
    } catch (error) {
      return [error.message];
    }
  }

  return bundles.map((bundle) => [
    ...errorsOf(bundle),
    ...bundle.entry.flatMap(({ resource }) => errorsOf(resource, resource.meta?.profile?.[0])),
  ]);
}

// Medplum's server resolves conditional references in its SQL repository, which is not on npm.
class Repository extends MemoryRepository {
  async createResource(resource) {
    if (resource.subject?.reference.includes("?")) {
      const found = await this.searchResources(core.parseSearchRequest(resource.subject.reference));
      if (found.length !== 1) throw new Error(`${found.length} matches for ${resource.subject.reference}`);
      resource.subject = { reference: core.getReferenceString(found[0]) };
    }
    return super.createResource(resource);
  }
}

async function load(bundles) {
  core.indexSearchParameterBundle(readJson("fhir/r4/search-parameters.json"));
  const [router, repository, errors, resources] = [new FhirRouter(), new Repository(), [], []];
  for (const bundle of bundles) {
    const request = { ...makeSimpleRequest("POST", "/", bundle), config: { transactions: true } };
    const [outcome, reply] = await router.handleRequest(request, repository);
    const outcomes = [outcome, ...(reply?.entry ?? []).map(({ response }) => response.outcome)];
    errors.push(...outcomes.filter((result) => !core.isOk(result)).map(core.operationOutcomeToString));
  }
  for (const resourceType of ["Patient", "Encounter", "Observation", "RiskAssessment", "CarePlan"]) {
    resources.push(...(await repository.searchResources({ resourceType })));
  }
  return { errors, resources };
}

const given = JSON.parse(require("fs").readFileSync(0));
Promise.resolve({ validate, load }[process.argv[2]](given)).then((result) => console.log(JSON.stringify(result)));
